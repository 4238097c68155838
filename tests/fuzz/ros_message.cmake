fuzz_target(ros1_message ros_message.c SERIALISATION_ROS1)
fuzz_target(cdr_message ros_message.c SERIALISATION_CDR)
