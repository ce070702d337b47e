"""The `gpudeck` command."""

import argparse
import os
import sys

from django.core.management import execute_from_command_line


def main() -> None:
    # The settings depend on the data folder, so every command takes it before Django starts.
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--data-dir")
    options, arguments = parser.parse_known_args()
    if options.data_dir:
        os.environ["GPUDECK_DATA_DIR"] = options.data_dir
    os.environ["DJANGO_SETTINGS_MODULE"] = "dashboard.settings"
    execute_from_command_line([sys.argv[0], *arguments])
