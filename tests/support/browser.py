import shutil


def launch(playwright):
    """The headless shell is Chromium without its windows, and takes a third of the processor."""
    installed = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    return playwright.chromium.launch(executable_path=installed)
