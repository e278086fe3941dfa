project('tally', 'c', version: '2.5.1', license: 'MIT')

zlib = dependency('zlib')
sources = ['src/tally.c']
if get_option('gpu').enabled()
  add_languages('cuda', native: false)
  sources += 'src/count.cu'
endif

tally = library('tally', sources, include_directories: 'include', dependencies: zlib, version: '2.5.1', install: true)
install_headers('include/tally.h')
import('pkgconfig').generate(tally, requires: zlib)
