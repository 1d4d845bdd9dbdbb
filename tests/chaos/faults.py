"""What goes wrong. A fault is a generator: it breaks something, yields how long that lasts, and then mends it.

All of them run on the main thread, since a process dies with the thread that started it.
"""

import shutil
import signal
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from random import Random

from chaos.testbed import SESSION_TIMEOUT_MS, Testbed
from harness import Node

Course = Iterator[float]
Fault = Callable[[Node], Course]

MOST_AT_ONCE = 2


class Faults:
    def __init__(self, testbed: Testbed, random: Random) -> None:
        self.testbed = testbed
        self.random = random
        self.counts: Counter[str] = Counter()
        self._unmended: dict[Node | None, tuple[float, Course]] = {}  # By victim. None is ZooKeeper.

    def begin_any(self) -> None:
        of_nodes: list[Fault] = [self.kill, self.kill, self.restart, self.freeze, self.cut_peers, self.cut_zookeeper]
        of_nodes += [self.hide_outcomes, self.break_connections]
        node = self.random.choice(self.testbed.nodes)
        fault = self.random.choice([*of_nodes, *of_nodes, self.kill_zookeeper, self.freeze_zookeeper])
        victim = node if fault in of_nodes else None
        if len(self._unmended) < MOST_AT_ONCE and victim not in self._unmended:
            self.begin(fault, node, victim)

    def begin(self, fault: Fault, node: Node, victim: Node | None) -> None:
        self._mend(victim)
        self.testbed.tell(f"FAULT {fault.__name__} strikes {victim.name if victim else 'ZooKeeper'}")
        self.counts[fault.__name__] += 1
        course = fault(node)
        seconds = next(course)
        self._unmended[victim] = time.monotonic() + seconds, course

    def mend_those_due(self, now: float) -> None:
        for victim, (due, _) in list(self._unmended.items()):
            if due <= now:
                self._mend(victim)
        for node in self.testbed.nodes:
            assert node.is_running or node in self._unmended, f"{node.name} has died by itself:\n{node.log[-2000:]}"

    def _mend(self, victim: Node | None) -> None:
        if victim in self._unmended:
            next(self._unmended.pop(victim)[1], None)
            self.testbed.tell(f"FAULT of {victim.name if victim else 'ZooKeeper'} is mended")

    def _a_while(self) -> float:
        """Some faults outlast a session, and most do not."""
        session = SESSION_TIMEOUT_MS / 1000
        return self.random.uniform(session, 3 * session) if self.random.random() < 0.2 else self.random.uniform(0, 1)

    def kill(self, node: Node) -> Course:
        node.kill()
        yield self._a_while()
        node.start()

    def restart(self, node: Node) -> Course:
        node.send_signal(signal.SIGTERM)
        yield self._a_while()
        assert node.wait() == 0, f"{node.name} did not stop cleanly:\n{node.log[-2000:]}"
        node.start()

    def freeze(self, node: Node) -> Course:
        node.send_signal(signal.SIGSTOP)
        yield self._a_while()
        node.send_signal(signal.SIGCONT)

    def cut_peers(self, node: Node) -> Course:
        link = self.testbed.from_peers[node]
        self.random.choice([link.requests, link.replies]).clear()
        yield self._a_while()
        link.mend()

    def cut_zookeeper(self, node: Node) -> Course:
        """What the node sends arrives late."""
        link = self.testbed.to_zookeeper[node]
        link.requests.clear()
        yield self._a_while()
        link.mend()

    def hide_outcomes(self, node: Node) -> Course:
        """What the node sends is applied, and the replies are lost."""
        link = self.testbed.to_zookeeper[node]
        link.replies.clear()
        yield self._a_while()
        link.break_connections()
        link.mend()

    def break_connections(self, node: Node) -> Course:
        self.testbed.to_zookeeper[node].break_connections()
        self.testbed.from_peers[node].break_connections()
        yield 0

    def kill_zookeeper(self, _: Node) -> Course:
        self.testbed.zookeeper.kill()
        yield self._a_while()
        self.testbed.zookeeper.start()

    def freeze_zookeeper(self, _: Node) -> Course:
        self.testbed.zookeeper.send_signal(signal.SIGSTOP)
        yield self._a_while()
        self.testbed.zookeeper.send_signal(signal.SIGCONT)

    def erase_disk(self, node: Node) -> Course:
        node.kill()
        shutil.rmtree(node.data_dir)
        yield self._a_while()
        node.start()

    def damage_part(self, node: Node) -> Course:
        """Requires that no statement is under way."""
        paths = node.query("SELECT path FROM system.parts WHERE engine LIKE 'Replicated%' ORDER BY name").split()
        node.stop()
        if paths := [path for path in paths if Path(path).exists()]:
            self._flip_a_bit(Path(self.random.choice(paths)))
        yield 0
        node.start()

    def damage_journal_copy(self, node: Node) -> Course:
        node.stop()
        self._flip_a_bit(max(node.data_dir.glob(f"journal/*.{self.random.choice(['first', 'second'])}")))
        yield 0
        node.start()

    def _flip_a_bit(self, path: Path) -> None:
        data = bytearray(path.read_bytes())
        offset = self.random.randrange(len(data))
        data[offset] ^= 1 << self.random.randrange(8)
        path.write_bytes(data)
        self.testbed.tell(f"FAULT byte {offset} of {path} is damaged")
