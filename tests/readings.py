"""Made-up counters and GPUs, printed as the tools print them."""

from __future__ import annotations

from dataclasses import dataclass, field

from captures import Fabric, Node

Counts = dict[str, int]


@dataclass
class Gpu:
    mhz: int = 1755
    busy: int = 100
    active: tuple[str, ...] = ("SW Power Cap",)
    lanes: int = 16
    generation: int = 5
    watts: int = 700
    vbios: str = "96.00.74.00.01"
    serial: int = 0
    lost_errors: int = 0
    hot_us: int = 0
    remap_failed: str = "No"
    c2c: str = "N/A"
    nvlink: dict[tuple[int, str], int] = field(default_factory=dict)

    def query(self, index: int, reasons: str = "Clocks Event Reasons") -> str:
        def state(name: str) -> tuple[str, object]:
            return name, "Active" if name in self.active else "Not Active"

        names = ["SW Power Cap", "HW Slowdown", "HW Thermal Slowdown", "HW Power Brake Slowdown"]
        sections: dict[str, list[tuple[str, object]]] = {
            f"GPU 00000000:{0x18 + index:02X}:00.0": [
                ("Product Name", "NVIDIA H100 80GB HBM3"),
                ("GPU UUID", f"GPU-{index}-{self.serial}"),
                ("VBIOS Version", self.vbios),
                ("GPU C2C Mode", self.c2c),
            ],
            "PCIe Generation": [("Max", 5), ("Current", self.generation)],
            "Link Width": [("Max", "16x"), ("Current", f"{self.lanes}x")],
            reasons: [state(name) for name in names],
            "Clocks Event Reasons Counters": [("HW Thermal Slowdown", f"{self.hot_us} us")],
            "Utilization": [("Gpu", f"{self.busy} %"), ("Memory", "40 %")],
            "Volatile": [("DRAM Uncorrectable", 0)],
            "Aggregate": [("DRAM Uncorrectable", self.lost_errors)],
            "Remapped Rows": [("Pending", "No"), ("Remapping Failure Occurred", self.remap_failed)],
            "GPU Power Readings": [
                ("Current Power Limit", f"{self.watts}.00 W"),
                ("Default Power Limit", "700.00 W"),
            ],
            "Module Power Readings": [("Current Power Limit", "1.00 W")],
            "Clocks": [("SM", f"{self.mhz} MHz"), ("Memory", "2619 MHz")],
            "Max Clocks": [("SM", "1980 MHz"), ("Memory", "2619 MHz")],
        }
        return "".join(
            f"{heading}\n" + "".join(f"    {key:34}: {value}\n" for key, value in rows)
            for heading, rows in sections.items()
        )


def smi_query(gpus: list[Gpu], driver: str = "550.54.15", **options: str) -> str:
    return (
        f"==============NVSMI LOG==============\n\nDriver Version      : {driver}\n\n"
        f"Attached GPUs       : {len(gpus)}\n"
        + "".join(gpu.query(index, **options) for index, gpu in enumerate(gpus))
    )


def smi_nvlink(gpus: list[Gpu], links: int = 2) -> str:
    return "".join(
        f"GPU {index}: NVIDIA H100 80GB HBM3 (UUID: GPU-{index}-{gpu.serial})\n"
        + "".join(
            f"\t Link {link}: {name} Errors: {gpu.nvlink.get((link, name), 0)}\n"
            for link in range(links)
            for name in ("Replay", "Recovery", "CRC")
        )
        for index, gpu in enumerate(gpus)
    )


def ethtool(counts: Counts) -> str:
    rows = {"rx_packets": 9, "rx_crc_errors_phy": 0, "rx_prio3_pause_duration": 0} | counts
    return "NIC statistics:\n" + "".join(f"     {name}: {value}\n" for name, value in rows.items())


def perfquery(lid: int, port: int, counts: Counts, extended: bool = False) -> str:
    rows = {"PortSelect": port, "SymbolErrorCounter": 0, "LinkDownedCounter": 0} | counts
    return f"# Port {'extended ' * extended}counters: Lid {lid} port {port} (CapMask: 0x5A00)\n" + (
        "".join(f"{name + ':':.<33}{value}\n" for name, value in rows.items())
    )


def ibqueryerrors(fabric: Fabric, errors: dict[tuple[str, int], Counts], wide: bool = False) -> str:
    text = ""
    for (name, port), counts in errors.items():
        guid = f"0x{fabric.guid(name):x}"
        text += f'Errors for {"" if " " in name else guid + " "}"{name}"\n'
        row = "".join(
            f" [{key} == {value}{f' ({value:.3f})' * wide}]" for key, value in counts.items()
        )
        text += f"   GUID {guid} port ALL:{row}\n" * (" " not in name)
        text += f"   GUID {guid} port {port}:{row}\n"
    return text + (
        f"\n## Summary: {len(fabric.ports())} nodes checked, {len(errors)} bad nodes found\n"
        f"##          {2 * len(fabric.cables)} ports checked, {len(errors)} ports have errors "
        "beyond threshold\n## Thresholds: \n## Suppressed:\n"
    )


@dataclass
class Host:
    """A node with all that `scripts/collect` reads."""

    node: Node
    at_s: int = 1_700_000_000
    boot: str = "a"
    driver: str = "550.54.15"
    nccl: str = "2.21.5"
    gpus: list[Gpu] = field(default_factory=lambda: [Gpu() for _ in range(8)])
    nics: dict[int, Counts] = field(default_factory=dict)
    variables: str = ""

    def transcript(self, fabric: Fabric) -> str:
        outputs = {
            "date +%s": f"{self.at_s}\n",
            "nvidia-smi -q": smi_query(self.gpus, self.driver),
            "nvidia-smi nvlink -e": smi_nvlink(self.gpus),
            "nvidia-smi topo -m": self.node.topo(),
            "ibstat": self.node.ibstat(fabric),
            "ibv_devinfo": self.node.devinfo(),
            "ibdev2netdev": "".join(f"mlx5_{i} port 1 ==> eth{i} (Up)\n" for i in range(8)),
            "sysctl kernel.random.boot_id": f"kernel.random.boot_id = {self.boot}\n",
            "env": self.variables,
            "readlink -f libnccl.so.2": f"/usr/lib/libnccl.so.{self.nccl}\n",
        } | {f"ethtool -S eth{i}": ethtool(self.nics.get(i, {})) for i in range(8)}
        return "".join(f"ops@{self.node.name}:~$ {cmd}\n{text}" for cmd, text in outputs.items())
