"""All that a stopped cluster has stored, as a folder: `data.tar.xz` has the data folders, `znodes.jsonl` the znodes."""

import json
import tarfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness import Cluster

RELEASES = Path(__file__).parent / "releases"


def addresses(cluster: Cluster) -> dict[str, str]:
    """The fetch ports differ in each run, so the stored znodes have placeholders."""
    return {f"<address of {node.name}>": f"127.0.0.1:{node.config['fetch_port']}" for node in cluster}


def persistent_znodes(client: Any, path: str) -> Iterator[dict[str, Any]]:
    """Parents come before their children."""
    data, stat = client.get(path)
    if stat.ephemeralOwner:
        return
    yield {"path": path, "version": stat.version, "data": (data or b"").decode()}
    for child in sorted(client.get_children(path)):
        yield from persistent_znodes(client, f"{path}/{child}")


def without_owner(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid = member.gid = member.mtime = 0
    member.uname = member.gname = ""
    return member


def save(cluster: Cluster, folder: Path) -> None:
    with tarfile.open(folder / "data.tar.xz", "w:xz") as archive:
        for node in cluster:
            archive.add(node.data_dir, node.data_dir.relative_to(cluster.folder), filter=without_owner)
    with cluster.zookeeper.client() as client:
        roots = sorted(set(client.get_children("/")) - {"zookeeper"})
        text = "".join(json.dumps(znode) + "\n" for root in roots for znode in persistent_znodes(client, f"/{root}"))
    for placeholder, address in addresses(cluster).items():
        text = text.replace(address, placeholder)
    (folder / "znodes.jsonl").write_text(text)


def restore(folder: Path, cluster: Cluster) -> None:
    """Requires that the nodes have never run, and that ZooKeeper is empty."""
    with tarfile.open(folder / "data.tar.xz") as archive:
        archive.extractall(cluster.folder)
    text = (folder / "znodes.jsonl").read_text()
    for placeholder, address in addresses(cluster).items():
        text = text.replace(placeholder, address)
    with cluster.zookeeper.client() as client:
        transaction = client.transaction()
        for znode in map(json.loads, text.splitlines()):
            transaction.create(znode["path"], znode["data"].encode())
            for _ in range(znode["version"]):
                transaction.set_data(znode["path"], znode["data"].encode())
        assert not any(isinstance(result, Exception) for result in transaction.commit())
