sdks += {
  'hisilicon': {
    'sources': files('runtime.cpp'),
    'header': 'mpi_nnie.h',
    'library': 'nnie',
    'extra_libraries': ['mpi', 'VoiceEngine', 'upvqe', 'dnvqe', 'securec'],
  },
}

tested_chips += {'hisilicon': 'only a stand-in'}
