"""The ways to attach a controller. Other code asks what a kind is like, never for its name."""

from typing import NamedTuple

from cdv_bench.core.errors import unknown


class AttachmentKind(NamedTuple):
    """What is known of an attachment without importing it, which may need ROS."""

    implementation: str  # its Attachment, as module:name
    forms: tuple[str, ...]  # the keywords of a Controller that it can run, the preferred first
    over_ros: bool = True  # ROS then checks the controller's messages against their types
    in_process: bool = True  # the controller is traced in this process, and starts no other
    repeatable: bool = True  # a scenario always gives the same trace
    paced: bool = False  # simulated time follows the wall clock, at the controller's `speed`
    successor: str | None = None  # it takes over on a release of rclpy that this was not made for


ATTACHMENTS = {
    "plain": AttachmentKind("cdv_bench.attach.plain:PlainAttachment", ("plain",), over_ros=False),
    "rclpy": AttachmentKind(
        "cdv_bench.ros.lockstep.attachment:RclpyAttachment", ("rclpy",), successor="stepped"
    ),
    "stepped": AttachmentKind(
        "cdv_bench.ros.stepped.attachment:SteppedAttachment", ("process", "rclpy"), in_process=False
    ),
    "process": AttachmentKind(
        "cdv_bench.ros.process.attachment:ProcessAttachment",
        ("process", "rclpy"),
        in_process=False,
        repeatable=False,
        paced=True,
    ),
}


def attachment_kind(name: str | None) -> AttachmentKind:
    """The kind that `--attach`, or a completed setup, names."""
    if name is None or name not in ATTACHMENTS:
        raise unknown("attachment", str(name), ATTACHMENTS)
    return ATTACHMENTS[name]
