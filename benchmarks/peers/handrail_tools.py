"""The workload's tools, for Handrail."""

from workload import TOOLS

from tools import tool

globals().update({function.__name__: tool(effect="read")(function) for function in TOOLS})
