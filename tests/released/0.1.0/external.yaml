input: {format: rgb, fit: align}
decoder: {type: embedding, threshold: 0.9}
