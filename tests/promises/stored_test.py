"""Files as a release stored them. They are never edited: a new version of a format adds another."""

import unittest
from pathlib import Path

from captures import Case

STORED = Path("tests/promises/stored")
# GPUs, switches, cables, and the bisection in Tb/s
CLUSTERS = {
    "typed-cluster-1.yaml": (64, 10, 96, 6.0),
    "exported-cluster-1.yaml": (64, 10, 96, 6.0),
    "exported-cluster-1.json": (64, 10, 96, 6.0),
    "imported-cluster-1.yaml": (8, 4, 16, 1.6),
    "calibrated-cluster-1.yaml": (16, 1, 16, 3.2),
    "cables-1.csv": (16, 12, 48, 3.2),
}


class Stored(Case):
    def test_every_cluster_opens(self):
        self.assertEqual({path.name for path in STORED.iterdir()}, {*CLUSTERS, "job-1.yaml"})
        for name, expected in CLUSTERS.items():
            found = self.ask("inspect", STORED / name)
            self.assertEqual((found["gpus"], found["switches"], found["links"],
                              found["bisection_bits_per_s"] / 1e12), expected, name)

    def test_what_was_exported_is_whole(self):
        jobs = [self.ask("simulate", STORED / name, STORED / "job-1.yaml", "--no-advice")["jobs"][0]
                for name in CLUSTERS if name.startswith(("typed", "exported"))]
        self.assertEqual(jobs[1:], jobs[:1] * 2)
        self.assertEqual((jobs[0]["name"], jobs[0]["gpus"], jobs[0]["recompute"]),
                         ("stored", 32, "selective"))
        self.assertEqual([jobs[0]["parallel"][key] for key in ("tp", "pp", "dp", "ep")],
                         [2, 2, 8, 4])

    def test_calibrated_constants_are_kept(self):
        text, _ = self.execute("export", STORED / "calibrated-cluster-1.yaml")
        self.assertIn("pair_tree_channel: 38.1GB/s", text)


if __name__ == "__main__":
    unittest.main()
