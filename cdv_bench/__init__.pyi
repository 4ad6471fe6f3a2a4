from .agentspeak.loading import load_programs as load_programs
from .agentspeak.system import System as System
from .attach.controller import Controller as Controller
from .attach.port import Port as Port
from .bench import Bench as Bench
from .check.forces import (
    clamping_force as clamping_force,
    impact_force as impact_force,
    power_and_force as power_and_force,
    touched_region as touched_region,
)
from .check.geometry import frame as frame, joint as joint
from .check.patterns import after as after, always as always, never as never, whenever as whenever
from .check.protocol.requirement import GatedProtocol as GatedProtocol, Protocol as Protocol
from .check.requirement import Requirement as Requirement
from .check.safety import (
    protective_separation as protective_separation,
    protective_stop as protective_stop,
    separation_distance as separation_distance,
    speed_and_separation as speed_and_separation,
    speed_limit as speed_limit,
)
from .check.signals import (
    Signal as Signal,
    all_of as all_of,
    any_of as any_of,
    latch as latch,
    maximum as maximum,
    minimum as minimum,
)
from .check.sources import (
    called as called,
    count as count,
    entered as entered,
    event as event,
    in_state as in_state,
    latest as latest,
    now as now,
    signal as signal,
    time_since as time_since,
)
from .core.bulk import pixels as pixels, points as points
from .core.channel import Channel as Channel, Qos as Qos
from .core.files import shipped as shipped
from .core.trace import Event as Event, Trace as Trace
from .cover.bins import Interval as Interval, intervals as intervals
from .cover.functional import Cross as Cross, Point as Point
from .engines.regions import BODY_REGIONS as BODY_REGIONS, BodyRegion as BodyRegion
from .explore.search.agent_task import AgentTask as AgentTask
from .explore.search.guided import Guided as Guided
from .explore.search.strategies import Genetic as Genetic, Sampling as Sampling
from .generate.actions import Action as Action
from .generate.bdi import AgentModel as AgentModel
from .generate.domains import (
    Choice as Choice,
    Domain as Domain,
    Empirical as Empirical,
    Integers as Integers,
    LogNormal as LogNormal,
    Normal as Normal,
    Place as Place,
    Range as Range,
    Seed as Seed,
    Sometimes as Sometimes,
)
from .generate.draws import Constraint as Constraint
from .generate.sequences import RandomSequences as RandomSequences
from .generate.suite import Batch as Batch, Suite as Suite
from .parts.actions import Publish as Publish, Ramp as Ramp, Wait as Wait
from .parts.chatter import Chatter as Chatter
from .parts.crowd import Crowd as Crowd
from .parts.encounters import Encounters as Encounters
from .parts.failure import Failure as Failure
from .parts.faults import (
    Bias as Bias,
    Delay as Delay,
    Dropout as Dropout,
    Fault as Fault,
    Garble as Garble,
    Mishear as Mishear,
    Noise as Noise,
    Stuck as Stuck,
)
from .parts.gazebo_topics import GazeboTopics as GazeboTopics
from .parts.item import Item as Item
from .parts.live_agent import LiveAgent as LiveAgent
from .parts.mobile_base import DiffDrive as DiffDrive
from .parts.odometry import Odometry as Odometry
from .parts.omni_drive import OmniDrive as OmniDrive
from .parts.people import Actor as Actor, Person as Person
from .parts.scan import BadBeams as BadBeams, LaserScan as LaserScan, RangeNoise as RangeNoise
from .parts.sensing.bumper import Bumper as Bumper
from .parts.sensing.cameras import Camera as Camera, DepthCamera as DepthCamera
from .parts.sensing.declared import declared_sensor as declared_sensor
from .parts.sensing.faults import (
    DepthNoise as DepthNoise,
    Drift as Drift,
    Exposure as Exposure,
    Ghosts as Ghosts,
    HeadingDrift as HeadingDrift,
    Holes as Holes,
    PixelNoise as PixelNoise,
    Rounding as Rounding,
    Smudge as Smudge,
)
from .parts.sensing.imu import Imu as Imu
from .parts.sensing.ranging import Lidar3d as Lidar3d, RangeSensor as RangeSensor
from .parts.sensors import (
    JointStates as JointStates,
    Latency as Latency,
    Periodic as Periodic,
    Sensor as Sensor,
    Voice as Voice,
    Wrench as Wrench,
    contact as contact,
    gaze as gaze,
    proximity as proximity,
)
from .parts.servos import (
    ForwardPositionServo as ForwardPositionServo,
    ForwardVelocityServo as ForwardVelocityServo,
    GripperServo as GripperServo,
)
from .parts.starts import ArmStart as ArmStart, BaseStart as BaseStart
from .parts.steered_drive import SteeredDrive as SteeredDrive
from .parts.tracking.detector import PeopleDetector as PeopleDetector
from .parts.tracking.tracker import BodyTracker as BodyTracker
from .parts.trajectory_servo import TrajectoryServo as TrajectoryServo
from .ros.arm import (
    GripperAction as GripperAction,
    ParallelGripperAction as ParallelGripperAction,
    TrajectoryAction as TrajectoryAction,
)
from .ros.arm_state import RobotDescription as RobotDescription, Transforms as Transforms
from .ros.keyboard import Keyboard as Keyboard
from .ros.launching import bench_against_launch as bench_against_launch
from .ros.lifecycle import LifecycleManager as LifecycleManager
from .ros.parts import (
    ComputingTime as ComputingTime,
    DiscoveryDelay as DiscoveryDelay,
    SystemClockStamps as SystemClockStamps,
)
from .ros.port import NodePort as NodePort, run_as_node as run_as_node
from .ros.steps import (
    CallService as CallService,
    SendGoal as SendGoal,
    SetParameter as SetParameter,
    peer_of as peer_of,
)
from .scene.maps import Map as Map
from .sim.part import Part as Part
from .sim.stage import Stage as Stage
from .testing.assertions import assert_that as assert_that
from .testing.colcon import campaign_tests as campaign_tests
