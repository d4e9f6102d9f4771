"""`ordergate serve`."""

import click

from bot.cli.startup import require, started
from bot.logs import Redactor
from bot.settings.checks import check_core, slack_problems
from bot.slack.config import CannotServe
from bot.wiring import open_core, slack_config


def run_server(port: int | None) -> None:
    with started(server=True) as (settings, problems):
        policy, core_problems = check_core(settings)
        require(problems, slack_problems(settings, http=port is not None), core_problems)
        # Bolt and DBOS take half a second to import: a wrong setting need not wait for them.
        from bot.slack.server import serve

        with open_core(settings, policy) as core:
            try:
                config = slack_config(settings, port)
                serve(config, core.store, core.policy, core.approvals, core.assistant)
            except CannotServe as error:
                raise click.ClickException(Redactor(settings.secrets)(str(error))) from None
