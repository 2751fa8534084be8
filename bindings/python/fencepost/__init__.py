"""A Kafka cluster in one process, for testing exactly-once applications.

Under pytest, ask for the `kafka` fixture. Anywhere else, use `with Cluster() as kafka:`.
"""

from . import views
from ._cluster import Cluster
from ._http import FencepostError, NeverFired

__all__ = ["Cluster", "FencepostError", "NeverFired", "views"]
