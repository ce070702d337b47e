"""The `gpudeck` command."""

import argparse
import os

from django.core.management import execute_from_command_line, load_command_class


def main() -> None:
    # The settings depend on the data folder, so every command takes it before Django starts.
    parser = argparse.ArgumentParser(prog="gpudeck", add_help=False, allow_abbrev=False)
    parser.add_argument("--data-dir")
    options, arguments = parser.parse_known_args()
    if options.data_dir:
        os.environ["GPUDECK_DATA_DIR"] = options.data_dir
    os.environ["DJANGO_SETTINGS_MODULE"] = "dashboard.settings"
    if arguments[:1] == ["up"]:
        # `up` decides some of the settings, so it starts Django itself.
        load_command_class("dashboard", "up").run_from_argv(["gpudeck", *arguments])
    else:
        execute_from_command_line(["gpudeck", *arguments])
