import pytest

from bot.settings.urls import orders_url


@pytest.mark.parametrize(
    "url",
    ["hunter2", "oracle://a:hunter2@h/d", "mysql://a:hunter2@h:x/d", "mysql://a:b@hunter2@h/d"],
)
def test_a_bad_url_is_refused_without_its_password(url):
    with pytest.raises(ValueError, match=r"URL|%40") as refusal:
        orders_url(url)
    assert "hunter2" not in str(refusal.value)
