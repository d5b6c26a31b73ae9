"""Sentences written for the tests."""

PLAIN = """\
# sent_id = 1
# text = Moles dig tunnels.
1	Moles	mole	NOUN	NNS	Number=Plur	2	nsubj	_	_
2	dig	dig	VERB	VBP	_	0	root	_	_
3	tunnels	tunnel	NOUN	NNS	Number=Plur	2	obj	_	SpaceAfter=No
4	.	.	PUNCT	.	_	2	punct	_	_

# sent_id = 2
# text = Zoë left today
1	Zoë	Zoë	PROPN	NNP	_	2	nsubj	_	_
2	left	leave	VERB	VBD	_	0	root	_	_
3	today	today	NOUN	NN	_	2	obl:tmod	_	_

"""

UNUSUAL = """\
# a free comment
#tight=a=b
1-2	Don't	_	_	_	_	_	_	_	_
1	Do	do	AUX	_	_	3	aux	3:aux	_
2	n't	not	PART	_	_	3	advmod	3:advmod	_
3	pay	pay	VERB	_	_	0	root	0:root	_
3.1	pay	pay	VERB	_	_	_	_	3:conj	CopyOf=3
4	7  500	7  500	NUM	_	_	3	obj	3:obj	Note=two spaces
5	#	#	SYM	_	_	4	dep	4:dep	_
6	_	_	SYM	_	_	4	dep	4:dep	_
7	up\u2028down	_	X	_	_	3	dep	3:dep	_

"""

PLUS = "# global.columns = ID FORM HEAD DEPREL UPOS NAME\n1\tGo\t0\troot\tVERB\tO\n\n"


def official_scores(gold, predicted):
    """UAS and LAS from the Universal Dependencies scorer, which raises on a file that it does not accept."""
    from udtools.udeval import evaluate, load_conllu_file

    result = evaluate(load_conllu_file(str(gold)), load_conllu_file(str(predicted)))
    return 100 * result["UAS"].f1, 100 * result["LAS"].f1
