import pytest

from tests.docs.examples import run_examples


def run(text, folder):
    (folder / "page.md").write_text(text)
    return run_examples(folder / "page.md", folder)


def test_the_runner_writes_files_and_runs_commands(tmp_path):
    page = "```text file=a/b\none\ntwo\nthree\n```\n```console\n$ cat a/b\no...e\n...\n```\n"
    assert run(page, tmp_path) == 1


@pytest.mark.parametrize(
    "block",
    [
        "```console\n$ echo one\ntwo\n```",
        "```console\n$ echo one\n```",
        "```console\n$ false\n```",
        "```console status=1\n$ true\n```",
    ],
)
def test_the_runner_fails_a_false_example(block, tmp_path):
    with pytest.raises(AssertionError):
        run(block, tmp_path)
