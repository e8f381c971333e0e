"""Screening a traced condition for faults that raise no error, but change what is solved.

trial             the checks, each of which describes its fault
discontinuities   finding where a graph jumps, or selects what no point meets
outside           a traced test for points in a hole
"""
