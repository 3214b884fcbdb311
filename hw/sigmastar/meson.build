sdks += {
  'sigmastar': {
    'sources': files('mi.cpp', 'runtime.cpp'),
    'header': 'mi_ipu.h',
    'library': 'mi_ipu',
    'extra_libraries': ['mi_sys', 'mi_common', 'cam_os_wrapper', 'cam_fs_wrapper'],
  },
}

tested_chips += {'sigmastar': 'only a stand-in'}
