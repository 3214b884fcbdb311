// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

/* The C API of libgstnpu-1.0. Call gst_init() first. */

#include <gst/npu/npu-gallery.h>
#include <gst/npu/npu-results.h>
#include <gst/npu/npu-sources.h>
#include <gst/npu/npu-tensors.h>
