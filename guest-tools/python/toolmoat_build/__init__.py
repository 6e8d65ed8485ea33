"""What `toolmoat build` and `toolmoat dev` wrap around a project's `app.py`.

This runs inside the component's own interpreter, before its memory is saved. `final` and `draft` are the two entry
modules. The command line carries these files, so they work with the SDK of any release.
"""

#: Where componentize-py mounts the project, and the directory of this package, during the build.
PROJECT = "/0/"
OWN = "/1/"
