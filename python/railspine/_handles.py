"""Clusters and jobs. They never change once loaded, so threads may share them."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar, Union

from ._running import run

Path = Union[str, "os.PathLike[str]"]
Source = Union[Path, Mapping[str, Any]]
Loaded = TypeVar("Loaded", bound="_Loaded")


class _Loaded:
    _loader: str

    def __init__(self, source: Source, *, text: str | None = None, settings: Sequence[str] = ()):
        if isinstance(source, Mapping):
            if text is not None:
                raise TypeError("a dict and `text` both give the file; keep one")
            text = json.dumps(dict(source), indent=1, ensure_ascii=False)
            source = "<dict>"
        self._source = source
        self._handle = run(self._loader, source, {"text": text, "settings": settings})

    @classmethod
    def of(cls: type[Loaded], value: Loaded | Source) -> Loaded:
        """The value itself if it is loaded already."""
        if isinstance(value, cls):
            return value
        if not isinstance(value, (str, os.PathLike, Mapping)):
            raise TypeError(f"expected a {cls.__name__} or its source, not {value!r}")
        return cls(value)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._source!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError(f"{self!r} cannot be copied or pickled; pass its source")


class Cluster(_Loaded):
    """From a file, a preset, TYPE:COUNT, or a dict of the cluster file's keys.

    With `text`, the source only names it. Settings are like "cluster.fabric.routing=ecmp"."""

    _loader = "rspn_cluster_load"


class Job(_Loaded):
    """From a file, a model's name, or a dict of the job file's keys.

    With `text`, the source only names it. Settings are like "job.parallel.tp=4"."""

    _loader = "rspn_job_load"


AnyCluster = Union[Cluster, Source]
AnyJob = Union[Job, Source]
