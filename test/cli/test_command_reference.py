from command_reference import PAGE, page


def test_the_manual_lists_every_command_and_option_as_it_is():
    assert PAGE.read_text() == page(), "run `python test/command_reference.py`"
