# Runs the vendors' compilers and simulators, for the tools and for device=simulator.
toolchains = declare_dependency(
  link_with: static_library(
    'toolchains',
    built_in['vendor_files'],
    built_in['driver_files'],
    files('driver.cpp', 'simulation.cpp', 'toolchain.cpp'),
    include_directories: '..',
    dependencies: [core, glib, json],
    gnu_symbol_visibility: 'hidden',
    override_options: ['optimization=1', 'unity=off'],
  ),
  include_directories: '..',
  dependencies: [core, glib, json],
)
backends += {'simulator': {'sources': files('runtime.cpp'), 'dependencies': [toolchains]}}
