import pytest

from bot.settings.policy_reload import PolicyReloader
from bot.settings.variables import Settings


@pytest.mark.engines("sqlite")
def test_a_file_caught_in_the_middle_of_a_save_lifts_no_mask(shop, tmp_path, monkeypatch):
    file, saved = tmp_path / "policy.toml", 'mask = ["customers.email", "customers.name"]'
    file.write_text('mask = ["customers.email"]')
    watch = PolicyReloader(file, Settings.model_construct(), shop.gate())
    file.write_text("")
    monkeypatch.setattr(
        "bot.settings.policy_reload.time.sleep", lambda _seconds: file.write_text(saved)
    )
    assert watch().exposure.mask == ("customers.email", "customers.name")
