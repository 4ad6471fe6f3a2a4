"""A channel's quality of service as rclpy's, and why two profiles cannot talk."""

from rclpy.qos import (
    DurabilityPolicy,
    QoSCompatibility,
    QoSProfile,
    ReliabilityPolicy,
    qos_check_compatible,
)

from cdv_bench.core.channel import Qos


def profile(qos: Qos) -> QoSProfile:
    return QoSProfile(
        depth=qos.depth,
        reliability=ReliabilityPolicy.RELIABLE if qos.reliable else ReliabilityPolicy.BEST_EFFORT,
        durability=DurabilityPolicy.TRANSIENT_LOCAL if qos.latched else DurabilityPolicy.VOLATILE,
    )


def as_offered(offered: QoSProfile) -> Qos:
    return Qos(offered.reliability.name == "RELIABLE", offered.durability.name == "TRANSIENT_LOCAL")


def mismatch(offered: QoSProfile, requested: QoSProfile) -> str | None:
    """The middleware's reason why a publisher's profile cannot serve a subscription's, if any."""
    verdict, reason = qos_check_compatible(offered, requested)
    return reason.replace("ERROR: ", "").strip("; ") if verdict == QoSCompatibility.ERROR else None
