"""What an Ethernet site or a cloud has to show: switches' LLDP, NetBox, labels, AMD's links."""

import json
import unittest
from pathlib import Path

from captures import Case, Fabric, Json, kube_nodes, rails
from ethernet import VENDORS, interface, neighbours, netbox, perftest, xgmi


class Sites(Case):
    def facts(self, text: str) -> Json:
        facts: Json = self.ask("import", self.save("file.txt", text))["files"][0]["facts"]
        return facts

    def merged(self, *arguments: object) -> Json:
        return self.ask("import", *arguments, "--out", self.folder / "cluster.yaml")

    def switches(self, fabric: Fabric, vendor: str) -> Path:
        names = [name for name in fabric.ports() if " " not in name]
        return self.save(f"{vendor}.txt", "".join(neighbours(fabric, n, vendor) for n in names))

    def test_a_switch_that_is_named_like_a_host_of_another_domain(self) -> None:
        seen = {"leaf0": "gpu0.site.org ens1", "gpu0.lab.org": "gpu1 ens1", "leaf1": "gpu0 ens2"}
        text = "".join(
            f"{switch}#show lldp neighbors\nPort  Neighbor Device ID   Neighbor Port ID  TTL\n"
            f"Et1 {peer}f0np0 120\n"
            for switch, peer in seen.items()
        )
        self.merged(self.save("lldp.txt", text))
        self.assertRegex((self.folder / "cluster.yaml").read_text(), r"gpu0-sw\d+\.lab\.org")

    def test_every_vendor_gives_the_same_fabric(self) -> None:
        for vendor in VENDORS:
            path = self.switches(rails(8, 2, 4, 2, 2), vendor)
            merged = self.merged(path)
            self.assertEqual(
                [merged["merged"][key] for key in ("nodes", "nics", "switches", "links")],
                [8, 16, 6, 32],
                vendor,
            )
            self.assertIn("network: roce", merged["cluster"])
            self.assertEqual(self.places(path), [], vendor)

    def test_switches_show_a_miscabled_rail(self) -> None:
        fabric = rails(8, 2, 8, 2, 4)
        fabric.cables[6].high, fabric.cables[7].high = "leaf1", "leaf0"
        self.assertEqual(
            self.places(self.switches(fabric, "arista")),
            [("wrong-rail", "gpu003 ens1f0np0"), ("wrong-rail", "gpu003 ens2f0np0")],
        )

    def test_a_host_and_its_switch_list_one_cable(self) -> None:
        own = "ops@gpu000:~$ lldpctl -f keyvalue\n" + "".join(
            f"lldp.{nic}.via=LLDP\nlldp.{nic}.chassis.name=leaf0\n"
            f"lldp.{nic}.port.ifname=Ethernet1\n"
            for nic in ["ens1f0np0"]
        )
        merged = self.merged(
            self.switches(rails(4, 1, 4, 2, 2), "cumulus"), self.save("h.txt", own)
        )
        self.assertEqual(merged["merged"]["links"], 8)
        self.assertEqual([f for f in merged["findings"] if f["severity"] == "error"], [])

    def test_netbox_as_a_capture_and_as_a_plan(self) -> None:
        fabric = rails(8, 2, 4, 2, 2)
        plan = self.save("netbox.csv", "\ufeff" + netbox(fabric).replace("\n", "\r\n"))
        merged = self.merged(plan)
        self.assertEqual(
            [merged["merged"][key] for key in ("nodes", "switches", "links")], [8, 6, 32]
        )
        self.assertIn("length: 30m", merged["cluster"])
        fabric.remove(fabric.of("leaf1", "spine0")[:1])
        found = self.places(self.switches(fabric, "arista"), "--against", plan)
        self.assertEqual(found, [("plan-missing-cable", "leaf1 - spine0")])

    def test_netbox_through_patch_panels_and_breakouts(self) -> None:
        rows = [
            "gpu1,dcim.interface,ens1,pan1,dcim.frontport,01,2",
            "gpu2,dcim.interface,ens1,pan1,dcim.frontport,02,2",
            "pan1,dcim.rearport,trunk,pan2,dcim.rearport,trunk,50",
            "pan2,dcim.frontport,1,leaf1,dcim.interface,et-0/0/7,3",
            "leaf1,dcim.interface,et-0/0/8,pan2,dcim.frontport,2,3",
            'leaf1,dcim.interface,swp9,"gpu3,gpu4",dcim.interface,"ens1,ens1",1',
            "leaf1,dcim.consoleport,c,con1,dcim.consoleserverport,ttyS1,1",
        ]
        heading = (
            "side_a_device,side_a_type,side_a_name,side_b_device,side_b_type,side_b_name,length"
        )
        merged = self.merged(self.save("cables.csv", "\n".join([heading, *rows])))
        self.assertEqual(
            [merged["merged"][key] for key in ("nodes", "switches", "links")], [4, 1, 4]
        )
        self.assertRegex(merged["cluster"], r"gpu\[1-2\]:nic0.*length: 55m")

    def test_vendors_port_names_in_any_cable_list(self) -> None:
        rows = "".join(
            f"gpu{node},{interface(f'mlx5_{nic}')},leaf{nic},{port}\n"
            for node, port in enumerate(("et-0/0/1", "Ethernet1/2/1", "Eth1/49"))
            for nic in (10, 1)
        )
        path = self.save("cables.csv", "from,from_port,to,to_port\n" + rows)
        text = self.execute("export", path, "--to", "cables")[0]
        self.assertRegex(text, r"gpu2,nic0,leaf1,.*\n(.*\n)*gpu2,nic1,leaf10,")

    def test_labels_of_any_site(self) -> None:
        def chosen(*keys: str) -> list[str]:
            """Each key has half as many values as the one before."""
            labels = {
                f"n{node}": {key: f"v{node >> (level + 1)}" for level, key in enumerate(keys)}
                | {"pod-template-hash": "x", "tier": "batch", "cpu/core-count": "64"}
                for node in range(16)
            }
            return list(self.facts(kube_nodes(labels))["topology_labels"])

        for keys in (
            ["ib.coreweave.cloud/leafgroup", "ib.coreweave.cloud/superpod"],
            ["topology.nebius.com/tier-1", "topology.nebius.com/tier-2"],
            ["site.org/network-level-3", "site.org/network-level-2", "site.org/network-level-1"],
            ["site.org/ib-leaf-id", "site.org/spine-switch", "site.org/superpod"],
            ["rack", "row"],
        ):
            self.assertEqual(chosen(*keys), keys)
        self.assertEqual(chosen("a.org/rack", "a.org/leaf"), ["a.org/leaf"])
        self.assertEqual(chosen("a.org/shelf"), [])

    def test_labels_that_are_named(self) -> None:
        labels = {f"n{node}": {"shelf": f"s{node // 2}", "wing": "w"} for node in range(4)}
        path = self.save("nodes.json", kube_nodes(labels))
        self.assertIn(
            '{name: s1, nodes: "n[2-3]"}', self.merged(path, "--labels", "shelf,wing")["cluster"]
        )
        self.assertIn("the label `shelv`", self.refusal("import", path, "--labels", "shelv"))

    def test_aws_lists_the_widest_layer_first(self) -> None:
        instances = [
            {
                "InstanceId": f"i-{n}",
                "InstanceType": "p5.48xlarge",
                "NetworkNodes": ["top", "mid", f"nn{n // 2}"],
            }
            for n in range(4)
        ]
        cluster = self.merged(self.save("aws.json", json.dumps({"Instances": instances})))[
            "cluster"
        ]
        self.assertRegex(
            cluster, r'(?s)aws-p5.*efa.*name: nn1, nodes: "i-\[2-3\]".*name: top, groups: mid'
        )

    def test_amds_links(self) -> None:
        for tool in ("rocm-smi", "amd-smi"):
            self.assertEqual(self.facts(xgmi(8, tool=tool)), {"gpus": 8, "xgmi_pairs": 28})
            self.assertEqual(self.places(self.save("gpu1.txt", xgmi(8, tool=tool))), [])
            broken = self.save("gpu1.txt", xgmi(8, (2, 5), tool))
            self.assertEqual(self.places(broken), [("missing-xgmi", "gpu1 GPU[2,5]")])
        named = self.save(
            "gpu1.txt", "GPU[0]\t\t: Card Series: \t\tAMD Instinct MI325X\n" + xgmi(8)
        )
        self.assertIn("mi325x", self.merged(named)["cluster"])
        cut = "".join(xgmi(8).splitlines(keepends=True)[:-1])
        self.assertIn("cut-off", self.refusal("import", self.save("cut.txt", cut)))

    def test_perftests_units(self) -> None:
        self.assertEqual(self.facts(perftest("mlx5_0", 392))["best_bytes_per_s"], 49e9)
        self.assertEqual(
            self.facts(perftest("mlx5_0", 1000, "MB/sec"))["best_bytes_per_s"], 1000 << 20
        )


unittest.main()
