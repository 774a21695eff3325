"""ros2 launch examples/ros2/forecast.launch.py detections:=/tracker/output"""

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

PARAMETERS: dict[str, str | int] = {"model": "tabletop", "rename": "{}", "width": 0, "height": 0}
TOPICS = {name: name for name in ("detections", "camera_info", "forecasts")}


def generate_launch_description() -> LaunchDescription:
    arguments = [
        DeclareLaunchArgument(name, default_value=str(default))
        for name, default in (PARAMETERS | TOPICS).items()
    ]
    parameters = {
        name: ParameterValue(LaunchConfiguration(name), value_type=type(default))
        for name, default in PARAMETERS.items()
    }
    node = Node(
        executable="vrf-ros-node",
        parameters=[parameters],
        remappings=[(name, LaunchConfiguration(name)) for name in TOPICS],
        output="screen",
    )
    return LaunchDescription([*arguments, node])
