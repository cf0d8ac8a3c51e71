"""The folder that holds a study: one SQLite file of blocks, and the trained agents.

SQLite's transactions make each write all or nothing, through a kill or a full disk.
"""
