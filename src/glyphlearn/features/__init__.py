"""Image to code: edge symbols, local descriptors, views and traits."""
