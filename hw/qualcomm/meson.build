# On a board, its models run on the ONNX Runtime back end.
simulated += 'qnn'
tested_chips += {'qualcomm': 'the real compiler, and the back end on the real provider\'s emulated HTP'}
