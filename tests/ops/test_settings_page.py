import re

from polytaste.settings import Settings
from tests.faults.processes import ROOT

SETTINGS = {f"POLYTASTE_{name.upper()}": field for name, field in Settings.model_fields.items()}


def test_the_page_has_a_row_for_each_setting_and_no_other():
    page = (ROOT / "docs" / "settings.md").read_text()
    documented = dict(re.findall(r"^\| `(POLYTASTE_(?!TEST_)\w+)` \| (.*?) \|", page, re.MULTILINE))
    assert documented.keys() == SETTINGS.keys()
    for name, field in SETTINGS.items():
        if field.default is not None:
            assert documented[name] == f"`{str(field.default).lower()}`"


def test_deployment_files_name_only_real_settings():
    for file in ("Dockerfile", "docker-compose.yml", "docs/deployment.md"):
        assert set(re.findall(r"POLYTASTE_\w+", (ROOT / file).read_text())) <= SETTINGS.keys()
