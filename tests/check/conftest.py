import pytest


@pytest.fixture
def cache_dir(tmp_path, monkeypatch):
    """An empty cache, for this test alone."""
    monkeypatch.setenv("REWRITE_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes a file into a scratch folder, which is made the current one."""
    monkeypatch.chdir(tmp_path)

    def write(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return name

    return write
