import sys

import pytest

from polytaste.cli.main import main


@pytest.fixture
def write(tmp_path):
    """Save text or bytes, exactly as given, and return the path."""

    def save(content, name="events.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def polytaste(tmp_path, monkeypatch, capsys):
    """Run the command in this process, and return its status, output and errors."""
    monkeypatch.setenv("POLYTASTE_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["polytaste", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    return call


@pytest.fixture
def command(polytaste, settings, monkeypatch):
    """The same on the store of the `database` fixture."""
    monkeypatch.setenv("POLYTASTE_DATABASE_URL", settings.database_url or "")
    return polytaste
