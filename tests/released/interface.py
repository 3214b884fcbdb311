"""Prints the public interface of the gst-npu that is on the path, one item a line.

Each release keeps this output as VERSION/interface.txt, and no later release may lack a line of it.
"""

import os
import re
import subprocess

import gi

gi.require_version("Gst", "1.0")
from gi.repository import Gst  # noqa: E402


def output(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def elements():
    for feature in Gst.Registry.get().get_feature_list_by_plugin("npu"):
        name = feature.get_name()
        if not isinstance(feature, Gst.ElementFactory):
            yield f"tracer {name}"
            continue
        yield f"element {name}"
        element = feature.create()
        for spec in element.list_properties():
            if spec.owner_type == element.__gtype__:
                yield f"property {name} {spec.name} {spec.value_type.name}"
        for pad in feature.get_static_pad_templates():
            yield f"pad {name} {pad.name_template} {pad.direction.value_nick} {pad.presence.value_nick}"


def symbols():
    """Of the library that the plugin has loaded."""
    with open(f"/proc/{os.getpid()}/maps") as maps:
        library = re.search(r"/.*/(libgstnpu-1\.0\.so\.\d+).*", maps.read())
    yield f"library {library[1]}"
    for name in re.findall(r" T (gst_npu_\w+)", output("nm", "-D", library[0])):
        yield f"symbol {name}"


def commands(*words):
    own, _, below = re.sub(r"(?im)^subcommands:", "\0", output(*words, "--help")).partition("\0")
    yield f"command {' '.join(words)}"
    for names in re.findall(r"(?m)^ {2,10}(-[\w-]+(?:, *-[\w-]+)*)", own):
        for flag in names.split(","):
            yield f"flag {' '.join(words)} {flag.strip()}"
    for name in re.findall(r"(?m)^  ([a-z][\w-]*) ", below):
        yield from commands(*words, name)


Gst.init(None)
print("\n".join(sorted([*elements(), *symbols(), *commands("gst-npu")])))
