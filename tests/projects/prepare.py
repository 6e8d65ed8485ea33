"""Downloads the projects and their tools with the ordinary clients, and lays the packages out as three registries."""

import base64
import hashlib
import json
import shutil
import subprocess
import sys
import tarfile


def run(*argv, cwd=None, env=None):
    done = subprocess.run([str(word) for word in argv], cwd=cwd, env=env, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{argv} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def unpack(archive, target):
    target.mkdir(parents=True)
    run("tar", "xzf", archive, "--strip-components=1", "--no-same-owner", "-C", target)


def python(cache):
    pip, wheels = [sys.executable, "-m", "pip", "-q"], cache / "registry/wheels"
    run(*pip, "download", "-d", wheels, "--only-binary=:all:", "pytest", "ruff", "uv", "six", "colorama")
    run(*pip, "install", "--no-index", "--find-links", wheels, "--prefix", cache / "uv", "--ignore-installed", "uv")
    for wheel in wheels.iterdir():
        name = wheel.name.split("-")[0].lower().replace("_", "-")
        write(cache / "registry/simple" / name / "index.html", f'<a href="/wheels/{wheel.name}">{wheel.name}</a>')
    for name, version in [("inflection", "0.5.1"), ("hiredis", "3.1.0")]:
        run(*pip, "download", "-d", cache, "--no-deps", f"--no-binary={name}", f"{name}=={version}")
        unpack(cache / f"{name}-{version}.tar.gz", cache / "sources" / name)


def node(cache, url):
    run("npm", "install", "--global", "--prefix", cache / "pnpm", "pnpm@10")
    run("npm", "install", "--prefix", cache / "npm", "tape@4", "prettier@3", "ms@2")
    packages = {}
    for path in json.loads((cache / "npm/package-lock.json").read_text())["packages"]:
        if "node_modules/" not in path:
            continue
        manifest = json.loads((cache / "npm" / path / "package.json").read_text())
        name, version = manifest["name"], manifest["version"]
        file = cache / "registry/tarballs" / f"{name.replace('/', '-')}-{version}.tgz"
        file.parent.mkdir(exist_ok=True)
        with tarfile.open(file, "w:gz", compresslevel=1) as archive:
            archive.add(
                cache / "npm" / path, "package", filter=lambda entry: None if "node_modules" in entry.name else entry
            )
        integrity = "sha512-" + base64.b64encode(hashlib.sha512(file.read_bytes()).digest()).decode()
        manifest["dist"] = {"tarball": f"{url}/tarballs/{file.name}", "integrity": integrity}
        packages.setdefault(name, {})[version] = manifest
    for name, versions in packages.items():
        write(
            cache / "registry/npm" / name,
            json.dumps({"name": name, "dist-tags": {"latest": max(versions)}, "versions": versions}),
        )
    for name, version in [("minimist", "1.2.8"), ("defined", "1.0.1")]:
        run("npm", "pack", f"{name}@{version}", cwd=cache)
        unpack(cache / f"{name}-{version}.tgz", cache / "sources" / name)


def cargo(cache, url):
    write(
        cache / "crates/Cargo.toml",
        '[package]\nname = "a"\n[dependencies]\nfnv = "=1.0.7"\nmatches = "=0.1.10"\n[workspace]\n',
    )
    write(cache / "crates/src/lib.rs", "")
    run("cargo", "vendor", cwd=cache / "crates")
    shutil.copytree(cache / "crates/vendor/fnv", cache / "sources/fnv")
    file = cache / "registry/crates/matches/0.1.10/download"
    file.parent.mkdir(parents=True)
    with tarfile.open(file, "w:gz") as archive:
        archive.add(cache / "crates/vendor/matches", "matches-0.1.10")
    entry = {
        "name": "matches",
        "vers": "0.1.10",
        "deps": [],
        "features": {},
        "cksum": hashlib.sha256(file.read_bytes()).hexdigest(),
    }
    write(cache / "registry/index/ma/tc/matches", json.dumps(entry))
    write(cache / "registry/index/config.json", json.dumps({"dl": f"{url}/crates"}))


def prepare(cache, url):
    """`url` is where `cache/registry` will be served."""
    if not (cache / "ready").exists():
        cache.mkdir(parents=True)
        python(cache)
        node(cache, url)
        cargo(cache, url)
        write(cache / "ready", "")
