"""--config, and the rule that no file is overwritten unasked."""

import json

import numpy as np
import pytest

from onnorm_host import config, outputs
from onnorm_host.errors import UserError


def test_what_the_user_stated(tmp_path):
    path = tmp_path / "c.json"
    path.write_text('{"preset": "motion", "rate_hz": 52}', encoding="utf-8-sig")
    loaded = config.load(path)
    assert (loaded.settings["rate_hz"], loaded.settings["window"]) == (52, 128)
    assert loaded.stated == {"preset", "rate_hz"}
    assert config.load("motion").given and not config.load("motion").stated
    assert not config.load(None).given
    assert config.load({"window": np.int64(64)}).settings["window"] == 64


@pytest.mark.parametrize(
    "text, cause",
    [
        ('{"window": 64,}', "line 1"),
        ("", "not valid JSON"),
        ("[" * 100_000, "not valid JSON"),
        ("[1]", "holds no settings"),
        ('{"hop": 1, "hop": 2}', "'hop' twice"),
        ('{"windw": 64}', "window"),
        ('{"version": 2}', "update onnorm"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_files_name_the_cause(tmp_path, text, cause):
    (tmp_path / "c.json").write_text(text)
    with pytest.raises(UserError, match=f"c.json.*{cause}"):
        config.load(tmp_path / "c.json")


def test_a_missing_file_lists_the_presets():
    with pytest.raises(UserError, match="motion, activity"):
        config.load("activty")


def test_a_saved_config_loads_until_it_is_edited(tmp_path):
    path, settings = tmp_path / "c.json", config.load({"window": 64}).settings
    config.save(settings, path)
    assert config.load(path).settings == settings
    path.write_text(json.dumps(json.loads(path.read_text()) | {"window": 65}))
    with pytest.raises(UserError, match="fingerprint"):
        config.load(path)


def test_differences():
    a, b = config.load({}).settings, config.load({"window": 64}).settings
    assert config.differences(a, a) == []
    assert config.differences(a, b | {"constants": {}}) == ["window (128, not 64)", "constants"]


def test_a_failed_write_keeps_the_old_file(tmp_path):
    path = tmp_path / "out"
    path.write_text("old")
    with pytest.raises(UserError, match="--force"):
        outputs.GrowingFile(path, force=False)
    with pytest.raises(UserError, match="also an input"):
        outputs.check(path, True, [tmp_path / "." / "out"])
    with pytest.raises(KeyboardInterrupt), outputs.replacing(path, force=True) as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert [p.read_text() for p in tmp_path.iterdir()] == ["old"]
