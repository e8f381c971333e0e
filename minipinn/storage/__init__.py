"""Saved files. Nothing that is read from one is executed.

archive        the container: plain data and arrays in an `.npz` file
migrate        from each earlier version of the format to the present one
schema         checking the form of what was read
graphs         a traced graph as plain data
fingerprints   telling whether code and data are what they were when a result was stored
schedules      the same for functions of the step
"""
