// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

using MI_S32 = int;
using MI_U32 = unsigned;
using MI_PHY = unsigned long long;
inline constexpr MI_S32 MI_SUCCESS = 0;
#ifndef TRUE
#define TRUE 1
#endif

// In later SDKs, the first four functions also take the chip's number.
#ifdef STANDIN_EARLIER_SDK
MI_S32 MI_SYS_Init();
MI_S32 MI_SYS_Exit();
MI_S32 MI_SYS_MMA_Alloc(unsigned char* heap, MI_U32 size, MI_PHY* physical);
MI_S32 MI_SYS_MMA_Free(MI_PHY physical);
#else
MI_S32 MI_SYS_Init(unsigned short chip);
MI_S32 MI_SYS_Exit(unsigned short chip);
MI_S32 MI_SYS_MMA_Alloc(unsigned short chip, unsigned char* heap, MI_U32 size, MI_PHY* physical);
MI_S32 MI_SYS_MMA_Free(unsigned short chip, MI_PHY physical);
#endif
MI_S32 MI_SYS_Mmap(MI_PHY physical, MI_U32 size, void** data, unsigned char cached);
MI_S32 MI_SYS_Munmap(void* data, MI_U32 size);
MI_S32 MI_SYS_FlushInvCache(void* data, MI_U32 size);
