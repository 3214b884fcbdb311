// SPDX-License-Identifier: LGPL-2.1-or-later
// A back end from another release, which the core must refuse.
extern "C" const char gst_npu_module_description[] =
    "#gst-npu-module 0.0.0\nname: outdated\nkind: backend\n";
