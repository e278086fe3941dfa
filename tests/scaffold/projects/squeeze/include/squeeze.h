#pragma once

/// The most bytes that compressing `size` bytes can give.
unsigned long squeeze_bound(unsigned long size);
