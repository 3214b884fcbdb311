sdks += {
  'sophgo': {
    'sources': files('runtime.cpp'),
    'header': 'cviruntime.h',
    'library': 'cviruntime',
    'extra_libraries': ['cvikernel'],
    'dependencies': [glib],
  },
}

simulated += '.cvimodel'
tested_chips += {'sophgo': 'the real compiler, and the back end on the real runtime library over its simulator'}
