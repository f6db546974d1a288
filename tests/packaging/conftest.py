"""Each test runs in an empty folder, and builds from a repository made of the working tree."""

import pytest
from routes import ROOT, run


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("repository")
    run("git", "init", "--initial-branch=main", folder)
    git = ["git", "-C", ROOT, f"--git-dir={folder}/.git", f"--work-tree={ROOT}"]
    run(*git, "add", "--", "[!.]*", ".gitignore")
    settings = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    run(*git, *settings, "commit", "--no-verify", "--message", "The working tree")
    run("git", "-C", folder, "checkout", "--", ".")
    return folder
