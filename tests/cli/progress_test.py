"""Long runs on a terminal."""

import os
import pty
import signal
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

from captures import BINARY

LAYOUT = ["--set", "job.parallel={tp: 8, pp: 4, dp: 4}", "--set", "job.batch.global=32"]
LONG_RUNS = {
    b"passes": ["simulate", "dgx-h100:16", "llama3-70b", *LAYOUT, "--exact"],
    b"points": ["sweep", "dgx-h100:2048", "llama3-405b", "--vary", "job.batch.sequence=1000..2000"],
}


class Progress(unittest.TestCase):
    def start(self, arguments, stderr):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.output = Path(scratch.name, "out.json")
        self.output.write_text("kept")
        child = subprocess.Popen([BINARY, *arguments, "--out", self.output], stderr=stderr,
                                 env={**os.environ, "TERM": "xterm"},
                                 preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
        self.addCleanup(child.wait)
        self.addCleanup(child.kill)
        return child

    def test_a_long_run_is_shown_and_ctrl_c_leaves_nothing(self):
        for things, arguments in LONG_RUNS.items():
            ours, theirs = pty.openpty()
            self.addCleanup(os.close, ours)
            child = self.start(arguments, theirs)
            os.close(theirs)
            drawn = b""
            while things not in drawn:
                drawn += os.read(ours, 4096)  # raises if the run ends first
            self.assertRegex(drawn, rb"\r\[[# ]{30}\] \d+ of \d+ " + things)
            child.send_signal(signal.SIGINT)
            self.assertEqual(child.wait(), -signal.SIGINT)
            with self.assertRaises(OSError):
                while True:
                    drawn += os.read(ours, 4096)
            self.assertTrue(drawn.endswith(b"\r\033[K"), drawn[-80:])
            self.assertEqual(self.output.read_text(), "kept")
            self.assertEqual(list(self.output.parent.glob("*.tmp")), [])

    def test_nothing_is_drawn_into_a_pipe(self):
        child = self.start(LONG_RUNS[b"passes"], subprocess.PIPE)
        time.sleep(0.8)
        child.terminate()
        self.assertEqual(child.communicate()[1], b"")
        self.assertEqual(child.returncode, -signal.SIGTERM)


if __name__ == "__main__":
    unittest.main()
