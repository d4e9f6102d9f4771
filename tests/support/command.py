"""The `ordergate` command as a subprocess, with a working folder and a data folder of its own."""

import json
import os
import select
import sqlite3
import subprocess
import sys
from contextlib import closing

FOREIGN = ("ORDERGATE_", "SLACK_", "OPENAI_", "AZURE", "DEEPSEEK_", "HTTP_PROXY", "HTTPS_PROXY")
# The variable names an installed copy to try in place of the checkout.
INSTALLED = os.environ.get("ORDERGATE_TEST_COMMAND")
PROGRAM = [INSTALLED] if INSTALLED else [sys.executable, "-m", "bot"]


class Command:
    def __init__(self, folder):
        self.folder = folder
        self.data = folder / "data" / "ordergate"
        self.env = {k: v for k, v in os.environ.items() if not k.upper().startswith(FOREIGN)}
        self.env |= {"XDG_DATA_HOME": str(folder / "data"), "LOGNAME": "dba", "TZ": "UTC"}
        self.env.pop("PYTHONDONTWRITEBYTECODE", None)  # or every start compiles the package again

    def start(self, *arguments, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [*PROGRAM, *arguments]
        return subprocess.Popen(
            command, cwd=self.folder, env=self.env, encoding="utf-8", **pipes | options
        )

    def run(self, *arguments, typed="", status=0):
        with self.start(*arguments) as process:
            try:
                out, err = process.communicate(typed, timeout=120)
            finally:
                process.kill()
        assert process.returncode == status, out + err + self.log
        assert "Traceback" not in err
        return subprocess.CompletedProcess(arguments, status, out, err)

    def chat(self, *lines):
        result = self.run("chat", typed="".join(line + "\n" for line in lines))
        assert result.stderr == ""
        assert "Something went wrong" not in result.stdout, self.log
        return result.stdout

    def events(self, *filters):
        lines = self.run("audit", "--format", "json", *filters).stdout.splitlines()
        return [json.loads(line) for line in lines]

    def database(self, script):
        """Makes a SQLite file the orders database."""
        self.env["ORDERGATE_DATABASE_URL"] = f"sqlite:///{self.folder}/own.db"
        with closing(sqlite3.connect(self.folder / "own.db")) as connection:
            connection.executescript(script)

    def policy(self, text):
        (self.folder / "policy.toml").write_text(text, encoding="utf-8")
        self.env["ORDERGATE_POLICY"] = "policy.toml"

    def sql(self, statement, file=None):
        own = "ORDERGATE_DATABASE_URL" in self.env
        file = file or (self.folder / "own.db" if own else self.data / "sample.db")
        with closing(sqlite3.connect(file, isolation_level=None)) as connection:
            return connection.execute(statement).fetchall()

    @property
    def log(self):
        file = self.data / "ordergate.log"
        return file.read_text() if file.exists() else ""


def read_until(descriptor, text):
    seen = b""
    while text.encode() not in seen:
        ready, _, _ = select.select([descriptor], [], [], 30)
        more = os.read(descriptor, 1) if ready else b""
        assert more, f"The output stopped without {text!r}: {seen.decode()}"
        seen += more
    return seen.decode()
