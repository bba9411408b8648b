from parser.model.folder import load_predictor as load_predictor
