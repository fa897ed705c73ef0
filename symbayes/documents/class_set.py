from symbayes.documents.sheet import exercise_sheets as exercise_sheets
