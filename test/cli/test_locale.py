"""Whatever the locale, names and files are UTF-8."""

import os

import doorbells

ASCII = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


def test_an_ascii_locale_changes_no_name_and_no_file_that_a_controller_reads(tmp_path):
    bench = doorbells.copied(tmp_path / "entrée")
    bench.with_name("word.txt").write_text("é", encoding="utf-8")
    with bench.with_name("porter.py").open("a", encoding="utf-8") as porter:
        porter.write('\nassert open(os.path.dirname(__file__) + "/word.txt").read() == "é"\n')
    scenario = doorbells.scenario(doorbells.setup("tired", bench), *["ring"] * 3, name="Zoë")
    (tmp_path / "test.json").write_text(scenario.to_text(), encoding="utf-8")
    arguments = "replay", tmp_path / "test.json", "--out", tmp_path / "out"
    command = doorbells.started(*arguments, env=os.environ | ASCII)
    output = command.communicate()[0]
    assert "R1 failed in 1 test" in output
    assert (tmp_path / "out" / "failures" / "Zoë.json").is_file()
