"""Lays out small packages as the files of a registry: `registry.py DIRECTORY URL [COUNT]`.

There is one package each for git, PyPI's clients, Cargo and Go, and there are COUNT for npm's.
"""

import base64
import hashlib
import io
import json
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path


def put(path: Path, contents: str | bytes) -> bytes:
    data = contents.encode() if isinstance(contents, str) else contents
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return data


def zipped(files: dict[str, str]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return buffer.getvalue()


def tarred(files: dict[str, str]) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return buffer.getvalue()


def pypi(root: Path) -> None:
    name, info = "greet-1.0-py3-none-any.whl", "greet-1.0.dist-info"
    files = {
        "greet.py": "hello = 1\n",
        f"{info}/METADATA": "Metadata-Version: 2.1\nName: greet\nVersion: 1.0\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{info}/RECORD"])
    digest = hashlib.sha256(put(root / "greet" / name, zipped(files))).hexdigest()
    put(root / "greet/index.html", f'<!DOCTYPE html><a href="{name}#sha256={digest}">{name}</a>')


def npm(root: Path, url: str, number: int) -> None:
    manifest = {"name": f"@acme/greet{number}", "version": "1.0.0"}
    files = {f"package/lib/part{part}.js": f"exports.hello = {part};\n" * 100 for part in range(10)}
    data = put(root / f"{number}.tgz", tarred({"package/package.json": json.dumps(manifest), **files}))
    integrity = "sha512-" + base64.b64encode(hashlib.sha512(data).digest()).decode()
    version = {**manifest, "dist": {"tarball": f"{url}/{number}.tgz", "integrity": integrity}}
    listing = {"name": manifest["name"], "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}}
    put(root / manifest["name"], json.dumps(listing))


def cargo(root: Path, url: str) -> None:
    manifest = '[package]\nname = "greet"\nversion = "1.0.0"\n'
    files = {"greet-1.0.0/Cargo.toml": manifest, "greet-1.0.0/src/lib.rs": "// hello\n"}
    digest = hashlib.sha256(put(root / "files/greet/1.0.0/download", tarred(files))).hexdigest()
    put(root / "config.json", json.dumps({"dl": f"{url}/files"}))
    entry = {"name": "greet", "vers": "1.0.0", "deps": [], "cksum": digest, "features": {}, "yanked": False}
    put(root / "gr/ee/greet", json.dumps(entry))


def go(root: Path) -> None:
    versions, manifest = root / "acme.test/greet/@v", "module acme.test/greet\n"
    put(versions / "v1.0.0.info", '{"Version": "v1.0.0"}')
    put(versions / "v1.0.0.mod", manifest)
    put(versions / "v1.0.0.zip", zipped({"acme.test/greet@v1.0.0/go.mod": manifest}))


def git(root: Path) -> None:
    with tempfile.TemporaryDirectory() as work:
        put(Path(work, "greet.txt"), "hello\n")
        author = ["-c", "user.name=A", "-c", "user.email=a@acme.test", "-c", "commit.gpgsign=false"]
        for words in (["init"], ["add", "."], [*author, "commit", "-m", "first"], ["clone", "--bare", ".", str(root)]):
            subprocess.run(["git", *words], cwd=work, check=True, capture_output=True)
    subprocess.run(["git", "update-server-info"], cwd=root, check=True)


def main(root: Path, url: str, count: int) -> None:
    pypi(root / "pypi")
    cargo(root / "cargo", f"{url}/cargo")
    go(root / "go")
    git(root / "git")
    for number in range(count):
        npm(root / "npm", f"{url}/npm", number)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]) if len(sys.argv) > 3 else 1)
