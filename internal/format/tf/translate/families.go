package translate

// families lists every translation. A new family is one more line here.
func families() []Table {
	return []Table{
		basicOps(),
		stringOps(),
		tableOps(),
		exampleOps(),
		listOps(),
		tensorArrayOps(),
		unaryOps(),
		binaryOps(),
		reduceOps(),
		matMulOps(),
		shapeOps(),
		arrayOps(),
		activationOps(),
		convOps(),
		poolOps(),
		normalizeOps(),
		lossOps(),
		blockOps(),
		scatterOps(),
		sortOps(),
		diagonalOps(),
		indexOps(),
		variableOps(),
		fileOps(),
	}
}
