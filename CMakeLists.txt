cmake_minimum_required(VERSION 3.18)
file(STRINGS vrf_fast/__init__.py version REGEX "^__version__")
string(REGEX MATCH "[0-9.]+" version "${version}")
project(vrf_fast VERSION ${version} LANGUAGES CXX)

option(VRF_PYTHON "Build the Python module, and not the C library" OFF)
option(VRF_TESTS "Build the C++ tests" OFF)
option(VRF_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
include_directories(csrc csrc/include)
add_compile_options(-Wall -Wextra -Wshadow $<$<BOOL:${VRF_WERROR}>:-Werror>)

find_package(Threads REQUIRED)
add_library(vrf_core STATIC
  csrc/kernels/dispatch.cpp
  csrc/model/buffer.cpp
  csrc/model/crew.cpp
  csrc/model/embedder.cpp
  csrc/model/linear.cpp
  csrc/model/matrix.cpp
  csrc/model/session.cpp
  csrc/model/stream.cpp
  csrc/model/tensors.cpp
  csrc/model/transformer.cpp
  csrc/model/weights.cpp
  csrc/scene/frame.cpp
  csrc/scene/planner.cpp
  csrc/scene/recording.cpp
  csrc/scene/roster.cpp
  csrc/scene/window_batch.cpp)
target_link_libraries(vrf_core PUBLIC Threads::Threads)

# The kernels are compiled once per instruction set. Nothing else gets these flags.
function(add_kernels name)
  add_library(kernels_${name} OBJECT csrc/kernels/table.cpp)
  target_compile_definitions(kernels_${name} PRIVATE VRF_TABLE=kernels_${name} VRF_NAME="${name}")
  target_compile_options(kernels_${name} PRIVATE
    -ffp-contract=fast -fno-math-errno -fopenmp-simd ${ARGN})
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    # These passes copy and reorder the integer sums until they no longer fit the registers.
    target_compile_options(kernels_${name} PRIVATE
      -fno-tree-pre -fno-tree-ter -fno-schedule-insns)
  endif()
  target_sources(vrf_core PRIVATE $<TARGET_OBJECTS:kernels_${name}>)
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_kernels(baseline)
  add_kernels(avx2 -mavx2 -mfma)
  set(avx512 -mavx512f -mavx512vl -mavx512dq -mavx512bw -mfma -mprefer-vector-width=512)
  add_kernels(avx512 ${avx512})
  add_kernels(avx512vnni ${avx512} -mavx512vnni)
  include(CheckCXXCompilerFlag)
  check_cxx_compiler_flag(-mavxvnni has_avxvnni)  # GCC 11 or Clang 12
  if(has_avxvnni)
    add_kernels(avxvnni -mavx2 -mfma -mavxvnni)
    target_compile_definitions(vrf_core PRIVATE VRF_AVXVNNI)
  endif()
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  add_kernels(neon)
  add_kernels(neondot -march=armv8.2-a+dotprod)
else()
  message(FATAL_ERROR "vrf-fast runs on x86-64 and 64-bit Arm, not on ${CMAKE_SYSTEM_PROCESSOR}")
endif()

if(VRF_PYTHON)
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
  # Only its headers are needed, and PyTorch has a copy.
  find_path(PYBIND11_HEADERS pybind11/pybind11.h REQUIRED)
  Python_add_library(_core MODULE WITH_SOABI csrc/python/module.cpp csrc/python/stream.cpp)
  target_include_directories(_core SYSTEM PRIVATE ${PYBIND11_HEADERS})
  target_link_libraries(_core PRIVATE vrf_core)
else()
  add_subdirectory(csrc/api)
endif()

if(VRF_TESTS)
  if(TARGET kernels_avx2)
    foreach(name avxvnni avx512 avx512vnni)
      add_kernels(emulated_${name} -mavx2 -mfma -Wno-psabi -DEMULATE_${name}
        -include ${CMAKE_SOURCE_DIR}/csrc/tests/emulation.h)
    endforeach()
  endif()
  foreach(name integer_test kernels_test)
    add_executable(${name} csrc/tests/${name}.cpp)
    target_link_libraries(${name} PRIVATE vrf_core)
  endforeach()
  foreach(name allocation_test loader_test stream_test)
    add_executable(${name} csrc/tests/${name}.cpp)
    target_link_libraries(${name} PRIVATE vrf_fast Threads::Threads)
  endforeach()
endif()
