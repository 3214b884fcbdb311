sdks += {
  'rockchip': {
    'sources': files('runtime.cpp'),
    'header': 'rknn_api.h',
    'library': 'rknnrt',
    'fallback_library': 'rknnmrt',
  },
}

simulated += '.rknn'
tested_chips += {'rockchip': 'the real compiler and simulator; the back end only on a stand-in'}
