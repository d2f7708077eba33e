"""Input past each limit of docs/formats.md is refused, in little memory."""

import bz2
import gzip
import io
import os
import resource
import subprocess
import tarfile
import unittest
import zipfile

from captures import BINARY, Cable, Case, Fabric, pci, system
from ethernet import mlnx_qos

MIB = 1 << 20
TRACE = b'{"traceEvents":['
NETBOX = "Termination A,Termination B,Device A,Device B\n"
ZEROS = bz2.compress(bytes(MIB))


def each(form: str, count: int, first: int = 0) -> str:
    return "".join(form.format(i) for i in range(first, first + count))


def ports(count: int, first: int = 0) -> str:
    return each("CA 'mlx5_{}'\nPort 1:\nState: Active\n", count, first)


def gpus(count: int, first: int = 0) -> str:
    return f"Attached GPUs : {count}\n" + each("GPU {:04x}:00:00.0\n", count, first)


def limit_memory() -> None:
    resource.setrlimit(resource.RLIMIT_AS, (1024 * MIB, 1024 * MIB))


class Limits(Case):
    def assert_refused(self, limit: str, *contents: str | bytes, size: int = 0) -> None:
        """`size` lengthens each file with a hole, which takes no room."""
        paths = [self.folder / f"part{i}" for i in range(len(contents))]
        for path, content in zip(paths, contents):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
            os.truncate(path, size or path.stat().st_size)
        self.assertRegex(
            self.refusal("check", *paths), f"error.over-limit.*limit of {limit}.*\n *--> .*part"
        )

    def test_large_files(self) -> None:
        self.assert_refused("256 MiB", "NCCL_DEBUG=INFO\n", size=256 * MIB + 1)
        self.assert_refused("32 GiB", TRACE, size=32 * 1024 * MIB + 1)
        self.assert_refused("16 MiB", TRACE + b'"' + b"x" * 17 * MIB)
        self.assert_refused("32", TRACE + b"[" * 31)
        self.assert_refused("65536 runs", "Collective test starting\n" * 65537)

    def test_a_small_gzip_file_that_unpacks_to_gigabytes(self) -> None:
        for start, pattern in ((TRACE, b"\0\0"), (TRACE, b"0,"), (b"text", b"\n\n")):
            packed = gzip.compress(start) + gzip.compress(pattern * MIB) * 1024
            self.assert_refused("500 times", packed)

    def test_archives(self) -> None:
        entry = tarfile.TarInfo("log.txt")
        for size, limit in ((256 * MIB + 1, "256 MiB"), (8 * 1024 * MIB, "8 GiB")):
            entry.size = size
            self.assert_refused(limit, entry.tobuf(tarfile.GNU_FORMAT) + b"x", size=MIB)
        entry.size, entry.type = 0, tarfile.DIRTYPE
        self.assert_refused("262144 entries", gzip.compress(entry.tobuf() * 1024, 1) * 257)

    def test_a_small_archive_that_unpacks_to_much(self) -> None:
        for name in ("log.txt", ".hidden"):
            entry = tarfile.TarInfo(name)
            entry.size = 200 * MIB
            self.assert_refused("500 times", bz2.compress(entry.tobuf() + bytes(MIB)) + ZEROS * 199)
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("log.txt", bytes(20 * MIB))
        self.assert_refused("500 times", packed.getvalue())

    def test_folders(self) -> None:
        self.save("1/2/3/4/5/6/7/env.txt", "NCCL_DEBUG=INFO\n")
        self.ask("import", self.folder)
        self.save("1/2/3/4/5/6/7/8/env.txt", "NCCL_DEBUG=INFO\n")
        self.assertIn("8 levels of folders", self.refusal("import", self.folder))

    def test_many_files(self) -> None:
        for i in range(262145):
            if i % 60000 == 0:  # ext4 allows 65,000 links to a file
                linked = self.save(f"{i}.txt", "NCCL_DEBUG=INFO\n")
            else:
                os.link(linked, self.folder / f"{i}.txt")
        self.assertIn("limit of 262144 files", self.refusal("import", self.folder))

    def test_one_host(self) -> None:
        self.assert_refused("512 devices", each("GPU{} ", 513) + "CPU Affinity\n")
        self.assert_refused("512 GPUs", gpus(513))
        self.assert_refused("512 GPUs", gpus(512) + gpus(1, 512))
        self.assert_refused("512 GPUs and RDMA", system(pci(0, "gpu") + pci(1, "nic") * 512))
        self.assert_refused("2048 ports", ports(2049))
        self.assert_refused("2048 devices", system(pci(0, "bridge") * 2048))
        self.assert_refused("2048 devices, or of 64 levels", "<system>" + "<pci>" * 64)
        self.assert_refused("4096 settings", each("NCCL_A{}=1\n", 4097))
        self.assert_refused("1024 counters", "link mlx5_0/1" + " out_of_buffer 0" * 1025 + "\n")
        self.assert_refused("64 NVLinks", "GPU 0: x (UUID: y)\nLink 64: CRC Errors: 1\n")
        self.assert_refused("65536 settings", mlnx_qos(3) + "prio:3 dscp:" + "1," * 65536)

    def test_lines(self) -> None:
        self.assert_refused("16 MiB", "x" * (16 * MIB + 1))
        self.assertIn("4,194,304 lines", self.refusal("check", self.save("a", "\n" * 4194305)))

    def test_repeats_are_counted_and_few_are_listed(self) -> None:
        (found,) = self.problems(self.save("a.log", "Xid 13, x\n" * 1500))
        self.assertIn("1,500 times", found["message"])
        found_twice = self.problems(self.save("a.csv", NETBOX + each("eth0,swp{},n1,sw1\n", 1500)))
        self.assertEqual(sum(one["id"] == "port-cabled-twice" for one in found_twice), 1000)

    def test_known_findings(self) -> None:
        cables = self.save("cables", "from,to\ngpu1,leaf\n")
        for rows, limit in (
            ("*,a[1-2]\n*,a[1-2097151]\n", "2097152 hosts"),
            ("," * MIB * 2, "row is longer than the limit of 1 MiB"),
        ):
            known = self.save("known", "id,where\n" + rows)
            self.assertIn(limit, self.refusal("check", cables, "--known", known))

    def test_one_host_in_several_files(self) -> None:
        prompt = "ops@gpu1:~$ look\n"
        self.assert_refused("512 GPUs", prompt + gpus(512), prompt + gpus(1, 512))
        self.assert_refused("2048 ports", prompt + ports(2048), prompt + ports(1, 2048))

    def test_a_cluster(self) -> None:
        rule = "-" * 15 + "\n"
        self.assert_refused("131072 hosts", f"{rule}n[0-131072]\n{rule}{ports(1)}")
        self.assert_refused("8388608 names", each("SwitchName=s{} Nodes=n[1-2000000]\n", 5))
        for form, count, limit in (("n{} a", 4097, "4096 cables"), ("n a{}", 257, "256 compute")):
            fabric = Fabric([Cable(form.format(i), "leaf") for i in range(count)])
            self.assert_refused(limit, fabric.ibnetdiscover())


# The sanitizers reserve more address space than that.
if subprocess.run([BINARY, "-h"], preexec_fn=limit_memory, capture_output=True).returncode == 0:
    limit_memory()
unittest.main()
